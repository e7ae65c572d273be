---
# Release 0.1.0 made it for root alone.
- name: Let all users read the directory of config drop-ins
  ansible.builtin.file:
    path: "{{ k3s_addon_server.directory }}"
    state: directory
    mode: "0755"
  register: k3s_addon_result
