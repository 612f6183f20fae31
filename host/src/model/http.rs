//! A plugin's requests to systems outside the cluster, as the contract defines them.

pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub enum Failure {
    Denied(String),
    /// The request certainly never reached the server.
    NotSent(String),
    /// The server may or may not have acted on it.
    Unknown(String),
}

impl Request {
    /// The values of headers that look like credentials, without a scheme such as `Bearer`.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        let is_secret =
            |name: &str| ["auth", "cookie", "key", "secret", "token"].iter().any(|word| name.contains(word));
        let secret = self.headers.iter().filter(move |(name, _)| is_secret(&name.to_ascii_lowercase()));
        secret.filter_map(|(_, value)| value.rsplit(' ').next())
    }
}
