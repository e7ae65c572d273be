---
# Not "state: touch", which could create the file: k3s deletes the objects that an empty manifest lacks.
- name: Touch coredns.yaml, so that k3s looks at it again
  ansible.builtin.file:
    path: "{{ k3s_addon_server.directory }}/coredns.yaml"
    state: file
    modification_time: now
  register: k3s_addon_result
