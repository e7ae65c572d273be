---
- name: Switch the built-in add-on
  ansible.builtin.import_role:
    name: clusterdns.coredns.k3s_addon
    rolespec_validate: false
  vars:
    k3s_addon_plan: "{{ __cluster_dns.run.files.k3s_addon | default([]) }}"
