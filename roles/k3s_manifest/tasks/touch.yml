---
- name: Touch coredns-ha.yaml, so that k3s looks at it again
  ansible.builtin.file:
    path: "{{ __k3s_manifest_server.directory }}/coredns-ha.yaml"
    state: file
    modification_time: now
  delegate_to: "{{ __k3s_manifest_server.host }}"
  loop: "{{ k3s_manifest_servers }}"
  loop_control:
    loop_var: __k3s_manifest_server
    label: "{{ __k3s_manifest_server.host }}"
  register: k3s_manifest_result
