---
- name: Remove coredns.yaml.skip, so that k3s applies its add-on again
  ansible.builtin.file:
    path: "{{ k3s_addon_server.directory }}/coredns.yaml.skip"
    state: absent
  register: k3s_addon_result
