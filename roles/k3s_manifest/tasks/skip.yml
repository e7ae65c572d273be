---
- name: Write coredns-ha.yaml.skip, so that k3s does not apply the last manifest over the change
  ansible.builtin.copy:
    src: coredns-ha.yaml.skip
    dest: "{{ k3s_manifest_server.directory }}/coredns-ha.yaml.skip"
    mode: "0600"
  register: k3s_manifest_result
