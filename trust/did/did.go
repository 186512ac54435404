// Package did reads and writes decentralised identifiers: did:webvh 1.0 logs,
// which name every node and agent, and the did:web and did:key of others.
package did

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/surety-network/surety/trust/proof"
)

// NoHost stands in the DID of an identity without a domain. It is never fetched.
const NoHost = "surety.invalid"

const (
	scidLength   = 46
	base58Digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	maxDID       = 1 << 10
)

var (
	webSyntax = regexp.MustCompile(`^(?:[\w.-]|%[[:xdigit:]]{2})+(?::(?:[\w.-]|%[[:xdigit:]]{2})+)*$`)
	// URL parsers read a host whose last label is a number as an IPv4 address.
	numericHost = regexp.MustCompile(`(?:^|\.)(?:\d+|0x[[:xdigit:]]*)$`)
	domains     = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))
)

// SCID is the self-certifying part of a did:webvh. It outlasts every change of
// key and domain, so identities are compared and indexed by it.
type SCID string

// Valid reports whether s has the form of an SCID.
func (s SCID) Valid() bool {
	return len(s) == scidLength && s[:2] == "Qm" && strings.Trim(string(s), base58Digits) == ""
}

// ParseSCID returns the SCID in ref: a did:webvh, one of its DID URLs, or a bare SCID.
func ParseSCID(ref string) (SCID, error) {
	text := ref
	if rest, ok := strings.CutPrefix(ref, "did:webvh:"); ok {
		text, _, _ = strings.Cut(rest, ":")
	}
	if !SCID(text).Valid() {
		return "", fmt.Errorf("%.80q is neither a did:webvh nor an id (Qm..., 46 characters)", ref)
	}
	return SCID(text), nil
}

// URL returns where the log of a did:webvh or the document of a did:web is published.
func URL(did string) (*url.URL, error) {
	file := "did.json"
	location, ok := strings.CutPrefix(did, "did:web:")
	if !ok {
		scid, err := ParseSCID(did)
		if location, ok = strings.CutPrefix(did, "did:webvh:"+string(scid)+":"); !ok || err != nil {
			return nil, fmt.Errorf("%.80q is not a did:webvh or a did:web", did)
		}
		file = "did.jsonl"
	}
	if len(did) > maxDID || !webSyntax.MatchString(location) {
		return nil, fmt.Errorf("%.80q is not a well-formed DID", did)
	}
	parts := strings.Split(location, ":")
	for i := range parts {
		part, _ := url.PathUnescape(parts[i]) // webSyntax has checked the escapes
		if part == "." || part == ".." || strings.ContainsAny(part, "/\\\x00") || strings.TrimSpace(part) != part {
			return nil, fmt.Errorf("%q cannot be part of a DID's path", part)
		}
		parts[i] = part
	}
	host, err := checkHost(parts[0])
	if err != nil {
		return nil, err
	}
	if len(parts) == 1 {
		parts = append(parts, ".well-known")
	}
	return &url.URL{Scheme: "https", Host: host, Path: "/" + strings.Join(parts[1:], "/") + "/" + file}, nil
}

func checkHost(host string) (string, error) {
	name, port, hasPort := strings.Cut(host, ":")
	name, err := domains.ToASCII(name)
	if err != nil || !strings.Contains(name, ".") || numericHost.MatchString(name) {
		return "", fmt.Errorf("a DID's host must be a full domain name, not %q", host)
	}
	if !hasPort {
		return name, nil
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%q is not a port", port)
	}
	return name + ":" + port, nil
}

// Location returns the host and path of a DID that is published under base, or
// NoHost if base has no domain name.
func Location(base *url.URL) string {
	host, err := checkHost(base.Host)
	if err != nil {
		return NoHost
	}
	path := strings.FieldsFunc(base.EscapedPath(), func(r rune) bool { return r == '/' })
	return strings.Join(append([]string{strings.Replace(host, ":", "%3A", 1)}, path...), ":")
}

// Key returns the did:key of key.
func Key(key proof.PublicKey) string { return "did:key:" + key.String() }

// KeySigner returns a signer that its own did:key names.
func KeySigner(key proof.SecretKey) proof.Signer {
	public := key.Public()
	return proof.Signer{Method: Key(public) + "#" + public.String(), Key: key.Ed25519()}
}

// ParseKey returns the key in an Ed25519 did:key or in the DID URL of its one method.
func ParseKey(did string) (proof.PublicKey, error) {
	body, ok := strings.CutPrefix(did, "did:key:")
	body, fragment, hasFragment := strings.Cut(body, "#")
	if !ok || hasFragment && fragment != body {
		return proof.PublicKey{}, errors.New("want did:key:KEY or did:key:KEY#KEY")
	}
	return proof.ParsePublicKey(body)
}
