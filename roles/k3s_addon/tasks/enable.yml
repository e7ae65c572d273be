---
- name: Remove zz-clusterdns-coredns.yaml, which disables the add-on
  ansible.builtin.file:
    path: "{{ __k3s_addon_server.directory }}/zz-clusterdns-coredns.yaml"
    state: absent
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
