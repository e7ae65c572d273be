---
- name: Put the manifest in place
  ansible.builtin.import_role:
    name: clusterdns.coredns.k3s_manifest
    rolespec_validate: false
  when: inventory_hostname in __cluster_dns.run.manifest_files
  vars:
    k3s_manifest_plan: "{{ __cluster_dns.run.manifest_files[inventory_hostname] }}"

- name: Switch the built-in add-on
  ansible.builtin.import_tasks: addon_files.yml
