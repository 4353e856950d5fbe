import "./price.css";

export default function Cart() {
  return <h1 className="price">Total $64.50</h1>;
}
