---
- name: Remove coredns-ha.yaml
  ansible.builtin.file:
    path: "{{ k3s_manifest_server.directory }}/coredns-ha.yaml"
    state: absent
  register: k3s_manifest_result
