---
- name: Remove coredns.yaml.skip, so that k3s applies its add-on again
  ansible.builtin.file:
    path: "{{ __k3s_addon_server.directory }}/coredns.yaml.skip"
    state: absent
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
