---
- name: Start k3s
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it, and wait for its first pass over the manifests
      ansible.builtin.command: "{{ playbook_dir }}/../../tests/lab/labctl restart server1"
      changed_when: true

    - name: Wait for a replica
      ansible.builtin.command: >-
        kubectl wait --namespace=kube-system deployment/coredns --for=jsonpath={.status.readyReplicas}=1 --timeout=120s
      changed_when: false
