// A mock login, stored in local storage, and a mock payment.

const account = document.querySelector("#account");
if (account) account.textContent = localStorage.getItem("account") ?? "a guest";

const form = document.querySelector("form");
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  localStorage.setItem("account", String(new FormData(form).get("email")));
  location.assign("index.html");
});

document.querySelector("#pay")?.addEventListener("click", () => document.querySelector("dialog")?.showModal());

export {};
