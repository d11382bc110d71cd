package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"turbod/test/backend"
)

// serviceRoundTrip is the delay between the controller and a distant API.
const serviceRoundTrip = 30 * time.Millisecond

func init() {
	const namespace = "kubernetes.core.k8s_info: {kind: Namespace, name: default}"
	active := task{yaml: namespace, want: `"phase": "Active"`}
	for _, login := range []struct {
		workload
		task task
	}{
		{workload{name: "k8s-distant", title: "k8s_info, 30 ms away", collection: "kubernetes.core", start: startDistantKube}, active},
		{workload{name: "eks", title: "k8s_info with aws eks get-token, 30 ms away", collection: "kubernetes.core", start: startDistantEKS}, active},
		{
			workload{name: "aws-role", title: "aws_az_info with an assumed role, 30 ms away", collection: "amazon.aws", start: startDistantMoto},
			task{yaml: "amazon.aws.aws_az_info: {profile: work}", want: `"zone_name": "us-east-1a"`},
		},
		{
			workload{
				name: "pyvmomi", title: "vmware_about_info, 30 ms away", collection: "community.vmware",
				moreCollections: []string{"vmware.vmware"}, start: startDistantVCenter,
			},
			task{yaml: "community.vmware.vmware_about_info: {}", want: `"api_type": "VirtualCenter"`},
		},
		{
			workload{name: "openstack", title: "identity_role_info, 30 ms away", collection: "openstack.cloud", start: startDistantKeystone},
			task{yaml: "openstack.cloud.identity_role_info: {cloud: test, name: reader}", want: `"name": "reader"`},
		},
	} {
		w := login.workload
		w.env, w.once = "sdks", []contender{stock}
		w.sizes = map[contender]int{stock: 3, mitogen: 5, turbodRun: 12}
		w.play = func(_ *stage, size int) play { return repeat(login.task, size) }
		register(w)
		overStock, overMitogen := atLeast(8), atLeast(1.5)
		if w.name == "k8s-distant" { // It has no login to save.
			overStock, overMitogen = goal{}, goal{}
		}
		expect(speedUp(w.name, turbodRun, stock, overStock), speedUp(w.name, turbodRun, mitogen, overMitogen))
	}
}

// distant puts a delay before a server, and has prepare return the environment that leads there.
// It closes the server when the stage ends, or fails to start.
func distant(addr string, closeServer func(), prepare func(*backend.DelayProxy) ([]string, error)) (*stage, error) {
	proxy, err := backend.StartDelayProxy(addr, serviceRoundTrip)
	if err != nil {
		closeServer()
		return nil, err
	}
	s := &stage{close: func() { proxy.Close(); closeServer() }}
	if s.environ, err = prepare(proxy); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func startDistantKube(dir string) (*stage, error) {
	kube, err := backend.StartKube()
	if err != nil {
		return nil, err
	}
	return distant(kube.Addr(), kube.Close, func(proxy *backend.DelayProxy) ([]string, error) {
		config := filepath.Join(dir, "kubeconfig")
		return []string{"KUBECONFIG=" + config}, kube.WriteKubeconfig(config, backend.Kubeconfig{Addr: proxy.Addr()})
	})
}

// writeAWSFiles returns the variables that name them.
func writeAWSFiles(dir string) ([]string, error) {
	config, credentials := filepath.Join(dir, "aws-config"), filepath.Join(dir, "aws-credentials")
	environ := []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + config, "AWS_SHARED_CREDENTIALS_FILE=" + credentials}
	return environ, errors.Join(
		os.WriteFile(config, []byte("[profile work]\nrole_arn=arn:aws:iam::123456789012:role/work\nsource_profile=default\n"), 0o600),
		os.WriteFile(credentials, []byte("[default]\naws_access_key_id=testing\naws_secret_access_key=testing\n"), 0o600),
	)
}

func startDistantEKS(dir string) (*stage, error) {
	eks, err := backend.StartEKS()
	if err != nil {
		return nil, err
	}
	return distant(eks.Addr(), eks.Close, func(proxy *backend.DelayProxy) ([]string, error) {
		config := filepath.Join(dir, "kubeconfig")
		environ, filesErr := writeAWSFiles(dir)
		plugin, pluginErr := eks.Plugin(dir, "aws")
		err := eks.WriteKubeconfig(config, backend.Kubeconfig{Addr: proxy.Addr(), Exec: plugin})
		return append(environ, "KUBECONFIG="+config), errors.Join(filesErr, pluginErr, err)
	})
}

func startDistantMoto(dir string) (*stage, error) {
	moto, err := backend.StartMoto()
	if err != nil {
		return nil, err
	}
	return distant(moto.Addr(), moto.Close, func(proxy *backend.DelayProxy) ([]string, error) {
		environ, err := writeAWSFiles(dir)
		url := "http://" + proxy.Addr()
		return append(environ, "AWS_REGION=us-east-1", "AWS_URL="+url, "AWS_ENDPOINT_URL="+url), err
	})
}

func startDistantVCenter(string) (*stage, error) {
	vcenter, err := backend.StartVCenter()
	if err != nil {
		return nil, err
	}
	return distant(vcenter.Addr(), vcenter.Close, func(proxy *backend.DelayProxy) ([]string, error) {
		return vcenter.SOAPEnviron(proxy.Port), nil
	})
}

func startDistantKeystone(dir string) (*stage, error) {
	keystone, err := backend.StartKeystone()
	if err != nil {
		return nil, err
	}
	return distant(keystone.FrontAddr(), keystone.Close, func(proxy *backend.DelayProxy) ([]string, error) {
		cloud, err := json.Marshal(keystone.Cloud(proxy.Addr(), "admin", keystone.Password))
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, "clouds.yaml")
		err = os.WriteFile(path, fmt.Appendf(nil, `{"clouds": {"test": %s}}`, cloud), 0o600)
		return []string{"OS_CLIENT_CONFIG_FILE=" + path}, errors.Join(err, keystone.Advertise(proxy.Addr()))
	})
}
