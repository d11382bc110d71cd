// Vcsim is govmomi's vCenter simulator with what Ansible's vmware_rest collection and our tests
// need besides: inventory listings, and sessions that can be counted, revoked and limited.
//
// It is a module of its own so that govmomi stays out of the product's dependencies.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"net/http"
	"net/url"
	"time"

	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/appliance/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
)

func main() {
	port := flag.String("port", "8989", "loopback port to serve on")
	password := flag.String("password", "secret", "the password that every user has")
	cert := flag.String("cert", "", "TLS certificate file")
	key := flag.String("key", "", "TLS key file")
	flag.Parse()
	log.Fatal(run(*port, *password, *cert, *key))
}

func run(port, password, cert, key string) error {
	model := simulator.VPX()
	if err := model.Create(); err != nil {
		return err
	}
	model.Service.TLS = new(tls.Config)
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0"}
	model.Service.RegisterEndpoints = true
	// This is what registers the REST endpoints. Clients use the server below instead.
	defer model.Service.NewServer().Close()

	api := http.NewServeMux()
	api.Handle("/", model.Service.ServeMux)
	inventory{model.Map()}.register(api)
	server := http.Server{
		Addr:              "127.0.0.1:" + port,
		Handler:           newSessions(password, api).routes(),
		ReadHeaderTimeout: time.Minute,
	}
	return server.ListenAndServeTLS(cert, key)
}
