---
- name: Write coredns.yaml.skip, so that k3s stops applying its add-on
  ansible.builtin.copy:
    src: coredns.yaml.skip
    dest: "{{ __k3s_addon_server.directory }}/coredns.yaml.skip"
    mode: "0600"
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
