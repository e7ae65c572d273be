---
# The file module would also change the mode of a directory that exists.
- name: Create the patch directory
  ansible.builtin.shell:
    cmd: umask 022 && mkdir -p {{ kubeadm_patch_server.directory | quote }}
    creates: "{{ kubeadm_patch_server.directory }}"
  register: kubeadm_patch_result

- name: Write corednsdeploymentzz-clusterdns+strategic.yaml
  ansible.builtin.copy:
    content: "{{ kubeadm_patch_server.content }}"
    dest: "{{ kubeadm_patch_server.directory }}/corednsdeploymentzz-clusterdns+strategic.yaml"
    mode: "0600"
  register: kubeadm_patch_result
