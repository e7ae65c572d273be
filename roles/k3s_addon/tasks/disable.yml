---
# Every k3s and kubectl command reads the drop-ins, as the user who calls it. A directory that exists keeps its mode.
- name: Write zz-clusterdns-coredns.yaml, which disables the add-on
  ansible.builtin.copy:
    src: zz-clusterdns-coredns.yaml
    dest: "{{ k3s_addon_server.directory }}/"
    mode: "0644"
    directory_mode: "0755"
  register: k3s_addon_result
