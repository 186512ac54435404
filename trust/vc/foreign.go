package vc

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// Foreign is an issuer that is no Surety node. All that is known of it is its
// present DID document, so it has no retired keys.
type Foreign struct{ Document did.Document }

// DID implements Issuer.
func (f Foreign) DID() string { return f.Document.ID }

// Named implements Issuer.
func (f Foreign) Named(did string) bool { return did == f.Document.ID }

// SigningKey implements Issuer.
func (f Foreign) SigningKey(method string) (key proof.Verifier, retired bool, cut uint64, err error) {
	key, err = f.Document.Key(method, proof.Assertion)
	return key, false, 0, err
}

// reference is an identifier, which others' credentials may wrap in an object.
type reference string

func (r *reference) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, (*string)(r))
	}
	var object struct {
		ID string `json:"id"`
	}
	err := json.UnmarshalDecode(dec, &object)
	*r = reference(object.ID)
	return err
}

// list is an array, which others' credentials may give as its only element.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '[' {
		return json.UnmarshalDecode(dec, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.UnmarshalDecode(dec, &(*l)[0])
}

func (l list[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(l) == 1 {
		return json.MarshalEncode(enc, l[0])
	}
	return json.MarshalEncode(enc, []T(l))
}
