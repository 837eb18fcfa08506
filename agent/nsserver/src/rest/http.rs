//! The real network.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use reqwest::{header::CONTENT_TYPE, redirect};
use secrecy::ExposeSecret;

use super::{BODY_BYTES_MAX, CallError, QUICK, Request, Response, Transport};

pub(super) struct Http(reqwest::Client);

impl Http {
    #[expect(
        deprecated,
        reason = "reqwest wants a provider even for plain HTTP, and ring is the workspace's"
    )]
    pub fn new() -> Result<Self, reqwest::Error> {
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Only plain HTTP is spoken, and the image need not hold any CA.
            .tls_certs_only([])
            .connect_timeout(QUICK)
            .pool_idle_timeout(Duration::from_secs(20))
            .build()?;
        Ok(Self(client))
    }

    async fn exchange(
        &self,
        Request { url, form, credentials, .. }: Request<'_>,
    ) -> Result<Response, CallError> {
        let request = match form {
            Some(form) => {
                self.0.post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
            None => self.0.get(url),
        };
        let password = credentials.password.expose_secret();
        let mut response = request.basic_auth(&credentials.username, Some(password)).send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > BODY_BYTES_MAX {
                return Err(CallError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status: response.status().as_u16(), body })
    }
}

impl Transport for Http {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response, CallError>> {
        self.exchange(request).boxed()
    }
}
