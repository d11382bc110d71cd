- module_defaults:
    group/aws: {region: us-east-1}
  block:
    - name: aws_caller_info
      amazon.aws.aws_caller_info:
    - name: ec2_vpc_net in check mode
      amazon.aws.ec2_vpc_net: {name: demo, cidr_block: 10.1.0.0/16}
      check_mode: true
    - name: ec2_vpc_net_info
      amazon.aws.ec2_vpc_net_info:
    - name: ec2_vpc_net_info in another region
      amazon.aws.ec2_vpc_net_info: {region: eu-west-1}
    - name: ec2_key
      amazon.aws.ec2_key: {name: demo, state: absent}
    - name: ec2_instance_info
      amazon.aws.ec2_instance_info:
    - name: "fails: ec2_vpc_subnet without its arguments"
      amazon.aws.ec2_vpc_subnet:
