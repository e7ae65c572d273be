---
# Not "state: touch", which could create the file: k3s deletes the objects that an empty manifest lacks.
- name: Touch coredns.yaml, so that k3s looks at it again
  ansible.builtin.file:
    path: "{{ __k3s_addon_server.directory }}/coredns.yaml"
    state: file
    modification_time: now
  delegate_to: "{{ __k3s_addon_server.host }}"
  loop: "{{ k3s_addon_servers }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host }}"
  register: k3s_addon_result
