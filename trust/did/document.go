package did

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/proof"
)

// Document is the part of a DID document that Surety writes or relies on.
type Document struct {
	Context              jsontext.Value `json:"@context,omitzero"`
	ID                   string         `json:"id"`
	AlsoKnownAs          []string       `json:"alsoKnownAs,omitempty"`
	Methods              []Method       `json:"verificationMethod,omitempty"`
	Authentication       []Reference    `json:"authentication,omitempty"`
	AssertionMethod      []Reference    `json:"assertionMethod,omitempty"`
	CapabilityInvocation []Reference    `json:"capabilityInvocation,omitempty"`
	Services             []Service      `json:"service,omitempty"`
}

// Method is a verification method.
type Method struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Controller string `json:"controller"`
	Multikey   string `json:"publicKeyMultibase,omitempty"`
}

// Reference gives a method a purpose. It is the method's ID, or embeds the method.
type Reference struct {
	ID       string
	Embedded *Method
}

// MarshalJSON writes the reference as it was given.
func (r Reference) MarshalJSON() ([]byte, error) {
	if r.Embedded != nil {
		return json.Marshal(r.Embedded)
	}
	return json.Marshal(r.ID)
}

// UnmarshalJSON reads either form.
func (r *Reference) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '{' {
		return json.Unmarshal(data, &r.ID)
	}
	r.Embedded = new(Method)
	err := json.Unmarshal(data, r.Embedded)
	r.ID = r.Embedded.ID
	return err
}

// Service is a service of a DID. Its type and endpoint take several JSON forms.
type Service struct {
	ID       string         `json:"id"`
	Type     jsontext.Value `json:"type"`
	Endpoint jsontext.Value `json:"serviceEndpoint"`
}

func newDocument(id string) Document {
	return Document{ID: id, Context: jsontext.Value(`["https://www.w3.org/ns/did/v1","https://w3id.org/security/multikey/v1"]`)}
}

// KeyDocument returns the document of a did:key.
func KeyDocument(key proof.PublicKey) Document {
	d := newDocument(Key(key))
	only := d.addKey(key.String(), key)
	d.Authentication, d.AssertionMethod, d.CapabilityInvocation = only, only, only
	return d
}

func (d *Document) addKey(fragment string, key proof.PublicKey) []Reference {
	id := d.ID + "#" + fragment
	d.Methods = append(d.Methods, Method{ID: id, Type: "Multikey", Controller: d.ID, Multikey: key.String()})
	return []Reference{{ID: id}}
}

// Key returns the key that the DID URL method names, if d allows it for purpose.
func (d Document) Key(method string, purpose proof.Purpose) (proof.PublicKey, error) {
	for _, ref := range d.references(purpose) {
		if d.absolute(ref.ID) != method {
			continue
		}
		if ref.Embedded != nil {
			return proof.ParsePublicKey(ref.Embedded.Multikey)
		}
		for _, m := range d.Methods {
			if d.absolute(m.ID) == method {
				return proof.ParsePublicKey(m.Multikey)
			}
		}
	}
	return proof.PublicKey{}, fmt.Errorf("%s has no key %.200q for %s", d.ID, method, purpose)
}

func (d Document) references(purpose proof.Purpose) []Reference {
	if purpose == proof.Invocation {
		return d.CapabilityInvocation
	}
	return d.AssertionMethod
}

func (d Document) absolute(id string) string {
	if strings.HasPrefix(id, "#") {
		return d.ID + id
	}
	return id
}
