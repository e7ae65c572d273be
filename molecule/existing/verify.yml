---
- name: Require an inventory
  ansible.builtin.import_playbook: require_hosts.yml

- name: Verify cluster DNS with k3s's own kubectl and real queries
  # The installers' groups of all nodes, where there is one, leave out bastions.
  hosts: "{{ groups.k3s_cluster | default(groups.k3s_nodes) | default(groups.all) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    servers: "{{ ansible_play_hosts | map('extract', hostvars) | selectattr('kubeconfig.stat.exists') | map(attribute='inventory_hostname') }}"
    objects: "{{ (listing.stdout | from_json)['items'] }}"
    addon: "{{ objects | selectattr('kind', 'eq', 'Addon') | selectattr('metadata.name', 'eq', 'coredns-ha') | first }}"
    services: "{{ objects | selectattr('kind', 'eq', 'Service') }}"
    dns_service: "{{ services | selectattr('metadata.name', 'eq', 'kube-dns') | first }}"
    corefile: "{{ (objects | selectattr('kind', 'eq', 'ConfigMap') | selectattr('metadata.name', 'eq', 'coredns') | first).data.Corefile }}"
    endpoints: >-
      {{ objects | selectattr('kind', 'eq', 'EndpointSlice') | selectattr('metadata.generateName', 'defined')
         | selectattr('metadata.generateName', 'eq', 'kube-dns-') | map(attribute='endpoints') | flatten }}
  tasks:
    - name: Tell servers from agents
      ansible.builtin.stat:
        path: /etc/rancher/k3s/k3s.yaml
        get_checksum: false
      register: kubeconfig

    - name: Read the cluster
      ansible.builtin.command: k3s kubectl get addons.k3s.cattle.io,configmaps,endpointslices,nodes,services --namespace=kube-system --output=json
      environment:
        # sudo's PATH lacks the installer's directory on some systems.
        PATH: /usr/local/bin:/opt/bin:/usr/bin:/bin
      delegate_to: "{{ servers | first }}"
      run_once: true # noqa: run-once[task]
      changed_when: false
      register: listing

    - name: Require ready replicas on two nodes, if there are two
      ansible.builtin.assert:
        that: >-
          endpoints | selectattr('conditions.ready') | map(attribute='nodeName') | unique | length
          >= [2, objects | selectattr('kind', 'eq', 'Node') | length] | min
        quiet: true

    - name: Require that the Service belongs to our Addon
      ansible.builtin.assert:
        that: dns_service.metadata.annotations['objectset.rio.cattle.io/owner-name'] == 'coredns-ha'
        quiet: true

    - name: Require on each server the manifest that k3s applied
      ansible.builtin.stat:
        path: "{{ addon.spec.source }}"
        checksum_algorithm: sha256
      when: inventory_hostname in servers
      register: manifest
      failed_when: manifest.stat.checksum | default('') != addon.spec.checksum

    - name: Ask the Service for its own name from every node
      clusterdns.coredns.dns_probe:
        servers: "{{ dns_service.spec.clusterIPs }}"
        name: kube-dns.kube-system.svc.{{ corefile | regex_findall('kubernetes +([^ ]+)') | first }}
        type: "{{ 'AAAA' if ':' in dns_service.spec.clusterIP else 'A' }}"
        expect: ["{{ dns_service.spec.clusterIP }}"]
