//! Ballast's gRPC API and its conversions to the model.
