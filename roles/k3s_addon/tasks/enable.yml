---
- name: Remove zz-clusterdns-coredns.yaml, which disables the add-on
  ansible.builtin.file:
    path: "{{ k3s_addon_server.directory }}/zz-clusterdns-coredns.yaml"
    state: absent
  register: k3s_addon_result
