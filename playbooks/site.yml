---
# The role picks the cluster's servers and agents from these hosts, and connects to no other.
- name: Make cluster DNS highly available
  hosts: all
  gather_facts: false
  tasks:
    - name: Manage cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        # The role checks its variables itself, and says what is wrong once instead of once for each host.
        rolespec_validate: false
