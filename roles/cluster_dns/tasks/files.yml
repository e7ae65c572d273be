---
- name: Put the manifest in place
  ansible.builtin.import_role:
    name: clusterdns.coredns.k3s_manifest
    rolespec_validate: false
  vars:
    k3s_manifest_plan: "{{ __cluster_dns.run.files.k3s_manifest | default([]) }}"

- name: Switch the built-in add-on
  ansible.builtin.import_tasks: addon_files.yml

- name: Put kubeadm's patch in place
  ansible.builtin.import_role:
    name: clusterdns.coredns.kubeadm_patch
    rolespec_validate: false
  vars:
    kubeadm_patch_plan: "{{ __cluster_dns.run.files.kubeadm_patch | default([]) }}"
