package backend

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"time"
)

// identity is a certificate with its key.
type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue makes an identity that is good for a client or a loopback server. With no issuer, it
// makes a certificate authority.
func issue(issuer *identity, subject pkix.Name) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: subject, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7),
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
	}
	if issuer == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
		issuer = &identity{cert: template, key: key}
	} else {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	cert, certErr := x509.ParseCertificate(certDER)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	return &identity{
		cert: cert, key: key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, errors.Join(certErr, keyErr)
}

// writeCertificates gives the server ca.crt, server.crt and server.key, and returns the authority.
func (s *server) writeCertificates() (*identity, error) {
	ca, err := issue(nil, pkix.Name{CommonName: "test authority"})
	if err != nil {
		return nil, err
	}
	own, err := issue(ca, pkix.Name{CommonName: "test server"})
	if err != nil {
		return nil, err
	}
	return ca, errors.Join(
		os.WriteFile(s.path("ca.crt"), ca.certPEM, 0o600),
		os.WriteFile(s.path("server.crt"), own.certPEM, 0o600),
		os.WriteFile(s.path("server.key"), own.keyPEM, 0o600),
	)
}

// client returns an HTTP client that trusts this authority alone.
func (ca *identity) client() *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(ca.cert)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return &http.Client{Timeout: plainClient.Timeout, Transport: transport}
}
