- name: vcenter_vm_info
  vmware.vmware_rest.vcenter_vm_info:
- name: vcenter_datacenter_info
  vmware.vmware_rest.vcenter_datacenter_info:
- name: appliance_shutdown_info
  vmware.vmware_rest.appliance_shutdown_info:
- name: "fails: vcenter_vm_info with the wrong password"
  vmware.vmware_rest.vcenter_vm_info: {vcenter_password: mistaken}
