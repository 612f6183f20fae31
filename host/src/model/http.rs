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
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.url)
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD")
    }

    /// The values of headers that look like credentials, without a scheme such as `Bearer`.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(|(name, _)| is_credential(name)).filter_map(|(_, value)| value.rsplit(' ').next())
    }
}

pub fn is_credential(header: &str) -> bool {
    ["auth", "cookie", "key", "secret", "token"].iter().any(|word| header.to_ascii_lowercase().contains(word))
}
