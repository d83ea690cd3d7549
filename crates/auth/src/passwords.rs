//! Hashing and checking passwords with Argon2id, away from the threads that serve requests.

use std::sync::Arc;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use domain::identity::person::NewPassword;
use service_kit::Problem;
use tokio::sync::Semaphore;

/// Each takes a core, and 19 MiB.
const MAX_HASHES_AT_ONCE: usize = 2;
const HASH_WAIT: Duration = Duration::from_secs(5);

pub struct Passwords(Arc<Semaphore>);

impl Default for Passwords {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_HASHES_AT_ONCE)))
    }
}

impl Passwords {
    pub async fn hash(&self, password: &NewPassword) -> Result<String, Problem> {
        let password = password.as_str().to_owned();
        let hash = self.run(move || Argon2::default().hash_password(password.as_bytes())).await?;
        Ok(hash.map_err(Problem::internal)?.to_string())
    }

    /// With no hash it does as much work, so that the time does not tell whether an account exists.
    pub async fn matches(&self, password: &str, hash: Option<&str>) -> Result<bool, Problem> {
        let (password, hash) = (password.to_owned(), hash.and_then(|hash| PasswordHash::new(hash).ok()));
        self.run(move || match hash {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
                false
            }
        })
        .await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
        let permit = tokio::time::timeout(HASH_WAIT, self.0.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| Problem::overloaded())?;
        // The thread has the permit, because it goes on after its request has been dropped.
        let work = move || {
            let _permit = permit;
            work()
        };
        tokio::task::spawn_blocking(work).await.map_err(Problem::internal)
    }
}
