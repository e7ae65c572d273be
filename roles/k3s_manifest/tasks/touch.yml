---
- name: Touch coredns-ha.yaml, so that k3s looks at it again
  ansible.builtin.file:
    path: "{{ k3s_manifest_server.directory }}/coredns-ha.yaml"
    state: file
    modification_time: now
  register: k3s_manifest_result
