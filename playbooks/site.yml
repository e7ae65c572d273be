---
# The role picks the cluster's servers and agents from these hosts, and connects to no other.
- name: Make cluster DNS highly available
  # With no host, Ansible would do nothing and report success. --limit would leave out localhost too.
  hosts: >-
    {{ 'all' if groups.all else 'localhost' if ansible_limit is undefined else undef('The inventory has no host.') }}
  gather_facts: false
  tasks:
    - name: Manage cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        # The role checks its variables itself, and says what is wrong once instead of once for each host.
        rolespec_validate: false
      vars:
        __cluster_dns_needs_inventory: true
