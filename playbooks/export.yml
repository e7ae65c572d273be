---
- name: Write the plan as files to commit
  # With no host, Ansible would do nothing and report success. --limit would leave out localhost too.
  hosts: >-
    {{ 'all' if groups.all else 'localhost' if ansible_limit is undefined else undef('The inventory has no host.') }}
  gather_facts: false
  tasks:
    - name: Export cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        tasks_from: export
        rolespec_validate: false
      vars:
        __cluster_dns_needs_inventory: true
