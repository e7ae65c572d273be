---
- name: Remove coredns-ha.yaml.skip
  ansible.builtin.file:
    path: "{{ k3s_manifest_server.directory }}/coredns-ha.yaml.skip"
    state: absent
  register: k3s_manifest_result
