---
# The file module would also change the mode of a directory that exists.
- name: Create the patch directory
  ansible.builtin.shell:
    cmd: umask 022 && mkdir -p {{ __kubeadm_patch_server.directory | quote }}
    creates: "{{ __kubeadm_patch_server.directory }}"
  delegate_to: "{{ __kubeadm_patch_server.host }}"
  loop: "{{ kubeadm_patch_servers }}"
  loop_control:
    loop_var: __kubeadm_patch_server
    label: "{{ __kubeadm_patch_server.host }}"
  register: kubeadm_patch_result

- name: Write corednsdeploymentzz-clusterdns+strategic.yaml
  ansible.builtin.copy:
    content: "{{ __kubeadm_patch_server.content }}"
    dest: "{{ __kubeadm_patch_server.directory }}/corednsdeploymentzz-clusterdns+strategic.yaml"
    mode: "0600"
  delegate_to: "{{ __kubeadm_patch_server.host }}"
  loop: "{{ kubeadm_patch_servers }}"
  loop_control:
    loop_var: __kubeadm_patch_server
    label: "{{ __kubeadm_patch_server.host }}"
  register: kubeadm_patch_result
