---
# For a server on which k3s has not started yet. The file module would also change the mode of a directory that exists.
- name: Create the data directory for all to read, and the manifests directory for root alone
  ansible.builtin.shell:
    cmd: >-
      umask 022 && mkdir -p {{ k3s_addon_server.directory | dirname | dirname | quote }} &&
      umask 077 && mkdir -p {{ k3s_addon_server.directory | quote }}
    creates: "{{ k3s_addon_server.directory }}"
  register: k3s_addon_result
