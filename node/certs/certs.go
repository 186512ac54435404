// Package certs gives a node its TLS certificate, from files or by ACME.
package certs

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
)

// reloadEvery is how soon a renewed file is noticed.
const reloadEvery = time.Minute

// Files serves the certificate in a pair of PEM files, and follows their renewal.
func Files(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	var mu sync.Mutex
	current, loaded := &pair, time.Now()
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loaded) > reloadEvery {
			loaded = time.Now()
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err != nil {
				log.Warn("could not read the certificate again; the last one stays in use", "cause", err)
			} else {
				current = &renewed
			}
		}
		return current, nil
	}}, nil
}

// ACME gets and renews a certificate for host from the authority at a directory
// URL, or with "" from Let's Encrypt, whose terms it accepts. The authority
// checks the host on port 443, by TLS-ALPN-01. Keys and certificates stay in cache.
func ACME(host, directory, cache string) *tls.Config {
	manager := &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(host),
		Cache: autocert.DirCache(cache), Client: &acme.Client{DirectoryURL: directory},
	}
	return &tls.Config{GetCertificate: manager.GetCertificate, NextProtos: []string{"http/1.1", acme.ALPNProto}}
}
