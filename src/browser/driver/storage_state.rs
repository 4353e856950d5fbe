//! Auth state: the cookies and local storage that one story passes to the next.

use serde::{Deserialize, Serialize};

/// Has the same format as Playwright's `storageState`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    pub origins: Vec<OriginStorage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    /// A Unix timestamp in seconds, or -1 for a session cookie.
    pub expires: f64,
    pub http_only: bool,
    pub secure: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginStorage {
    pub origin: String,
    pub local_storage: Vec<StorageItem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StorageItem {
    pub name: String,
    pub value: String,
}

impl StorageState {
    /// Merges `other` into this state. `other` takes precedence for a duplicate cookie or key.
    pub fn merge(&mut self, other: Self) {
        for cookie in other.cookies {
            self.cookies.retain(|existing| {
                (&existing.name, &existing.domain, &existing.path) != (&cookie.name, &cookie.domain, &cookie.path)
            });
            self.cookies.push(cookie);
        }
        for incoming in other.origins {
            match self.origins.iter_mut().find(|existing| existing.origin == incoming.origin) {
                Some(existing) => {
                    existing
                        .local_storage
                        .retain(|item| incoming.local_storage.iter().all(|new_item| new_item.name != item.name));
                    existing.local_storage.extend(incoming.local_storage);
                }
                None => self.origins.push(incoming),
            }
        }
    }
}
