export default function Header() {
  return <header>Shop</header>;
}
