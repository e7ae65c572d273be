---
- name: Switch the built-in add-on
  ansible.builtin.import_role:
    name: clusterdns.coredns.k3s_addon
    rolespec_validate: false
  when: inventory_hostname in __cluster_dns.run.addon_files
  vars:
    k3s_addon_plan: "{{ __cluster_dns.run.addon_files[inventory_hostname] }}"
