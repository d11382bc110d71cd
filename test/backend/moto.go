package backend

import (
	"strconv"

	"turbod/test/envs"
)

// Moto stands in for AWS. It forgets everything on Restart.
type Moto struct {
	*server
	URL string
}

// StartMoto starts moto's server.
func StartMoto() (*Moto, error) {
	env, err := envs.Path("moto")
	if err != nil {
		return nil, err
	}
	s, err := newServer("moto")
	if err != nil {
		return nil, err
	}
	m := &Moto{server: s, URL: "http://" + s.Addr()}
	s.argv = []string{env + "/bin/moto_server", "-H", "127.0.0.1", "-p", strconv.Itoa(s.Port)}
	s.environ = m.Environ()
	s.ready = func() error { return expectOK(plainClient.Get(m.URL + "/moto-api/")) }
	return m, s.launch(func() error { return nil })
}

// Environ returns the variables that point amazon.aws and boto3 at this server and nowhere else.
func (m *Moto) Environ() []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing",
		"AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
		"AWS_URL=" + m.URL, "S3_URL=" + m.URL, "AWS_ENDPOINT_URL=" + m.URL,
	}
}

// Reset forgets everything, and makes the ids that follow the same as after any other Reset.
func (m *Moto) Reset() error {
	if err := expectOK(plainClient.Post(m.URL+"/moto-api/reset", "", nil)); err != nil {
		return err
	}
	return expectOK(plainClient.Post(m.URL+"/moto-api/seed?a=1", "", nil))
}
