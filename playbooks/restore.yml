---
- name: Give cluster DNS back to the distribution
  # With no host, Ansible would do nothing and report success. --limit would leave out localhost too.
  hosts: >-
    {{ 'all' if groups.all else 'localhost' if ansible_limit is undefined else undef('The inventory has no host.') }}
  gather_facts: false
  tasks:
    - name: Restore cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        tasks_from: restore
        rolespec_validate: false
      vars:
        __cluster_dns_needs_inventory: true
