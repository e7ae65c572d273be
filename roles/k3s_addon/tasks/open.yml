---
# Release 0.1.0 made it for root alone.
- name: Let all users read the directory of config drop-ins
  ansible.builtin.file:
    path: "{{ __k3s_addon_server.directory }}"
    state: directory
    mode: "0755"
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
