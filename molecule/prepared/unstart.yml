---
# The lab's control plane is not part of k3s, so it stays. What is left is a k3s that is installed but has not started.
- name: Take the server back to before the first start of k3s
  hosts: server
  gather_facts: false
  become: true
  tasks:
    - name: Stop k3s, and delete its DNS and its files # noqa: command-instead-of-module (the lab has no systemd)
      ansible.builtin.shell: |
        set -e
        kubectl delete --filename /var/lib/rancher/k3s/server/manifests/coredns.yaml --cascade=foreground
        kubectl delete --namespace kube-system addon coredns
        systemctl stop k3s
        rm -r /var/lib/rancher/k3s/server /etc/rancher/k3s/k3s.yaml
      changed_when: true

    - name: Leave a drop-in, which the other method must remove
      ansible.builtin.import_role:
        name: clusterdns.coredns.k3s_addon
      vars:
        cluster_dns_k3s_disable_method: config

    - name: See that it disables the add-on
      ansible.builtin.command: grep coredns$ /etc/rancher/k3s/config.yaml.d/zz-clusterdns-coredns.yaml
      changed_when: false
