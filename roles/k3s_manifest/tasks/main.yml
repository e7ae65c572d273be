---
- name: Write or remove the manifest
  clusterdns.coredns._k3s_files:
    plan: "{{ k3s_manifest_plan | default(none) }}"
  become: true
  register: __k3s_manifest_result
