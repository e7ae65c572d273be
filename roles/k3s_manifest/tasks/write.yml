---
# The content is templates/coredns-ha.yaml.j2 with the variables merged over it, as the run has verified it.
# k3s deletes what a half-written manifest lacks. The module renames a whole file into place, and its temporary
# name begins with a dot, which hides it from k3s.
- name: Write coredns-ha.yaml
  ansible.builtin.copy:
    content: "{{ k3s_manifest_server.content }}"
    dest: "{{ k3s_manifest_server.directory }}/coredns-ha.yaml"
    mode: "0600"
  register: k3s_manifest_result
