---
- name: Measure the lookups of pods while something happens to the cluster
  hosts: all
  gather_facts: false
  tasks:
    - name: Drill cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        tasks_from: drill
        rolespec_validate: false
