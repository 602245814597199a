"""The 14 tools of τ-bench's airline, defined here from the recorded calls and the policy."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from .workload import Function

UserId = Annotated[str, Field(description="The customer's id, as in jane_doe_1234")]
ReservationId = Annotated[str, Field(description="Six letters or digits, as in AB12CD")]
Airport = Annotated[str, Field(description="An IATA code, as in JFK")]
Day = Annotated[str, Field(description="YYYY-MM-DD")]
PaymentId = Annotated[str, Field(description="A payment method in the customer's profile")]
Cabin = Literal["basic_economy", "economy", "business"]

WRITES = {
    "book_reservation": (
        "Book {origin} to {destination} in {cabin}: {flights}, for {passengers}, paid with "
        "{payment_methods}?",
        "You are booked. Your reservation is {result.reservation_id}.",
    ),
    "cancel_reservation": (
        "Cancel reservation {reservation_id}?",
        "Reservation {reservation_id} is cancelled. The refund takes 5 to 7 business days.",
    ),
    "update_reservation_flights": (
        "Change {reservation_id} to {flights} in {cabin}, paid with {payment_id}?",
        "Reservation {reservation_id} has its new flights.",
    ),
    "update_reservation_baggages": (
        "Set {reservation_id} to {total_baggages} bags, {nonfree_baggages} of them paid?",
        "Reservation {reservation_id} has {total_baggages} checked bags.",
    ),
    "update_reservation_passengers": (
        "Change the passengers of {reservation_id} to {passengers}?",
        "The passengers of {reservation_id} are changed.",
    ),
}
"""Those that the policy wants confirmed, each with its preview and its reply."""


class Flight(BaseModel):
    flight_number: str
    date: Day


class Passenger(BaseModel):
    first_name: str
    last_name: str
    dob: Day


class Payment(BaseModel):
    payment_id: PaymentId
    amount: float


def functions(result: Callable[[], Any]) -> list[Function]:
    """Each gives whatever `result` does."""

    async def get_user_details(user_id: UserId) -> Any:
        """Get a customer's profile: membership, payment methods and reservation ids."""
        return result()

    async def get_reservation_details(reservation_id: ReservationId) -> Any:
        """Get a reservation: its flights, cabin, passengers, payments, baggage and insurance."""
        return result()

    async def list_all_airports() -> Any:
        """List the airports that the airline serves, with their cities."""
        return result()

    async def search_direct_flight(origin: Airport, destination: Airport, date: Day) -> Any:
        """Search for direct flights between two airports on a day, with seats and prices."""
        return result()

    async def search_onestop_flight(origin: Airport, destination: Airport, date: Day) -> Any:
        """Search for flights with one stop between two airports on a day."""
        return result()

    async def book_reservation(
        user_id: UserId,
        origin: Airport,
        destination: Airport,
        flight_type: Literal["one_way", "round_trip"],
        cabin: Cabin,
        flights: list[Flight],
        passengers: list[Passenger],
        payment_methods: list[Payment],
        total_baggages: int,
        nonfree_baggages: int,
        insurance: Literal["yes", "no"],
    ) -> Any:
        """Book flights as a new reservation. The payments must add up to the price."""
        return result()

    async def cancel_reservation(reservation_id: ReservationId) -> Any:
        """Cancel a whole reservation, and refund it."""
        return result()

    async def update_reservation_flights(
        reservation_id: ReservationId, cabin: Cabin, flights: list[Flight], payment_id: PaymentId
    ) -> Any:
        """Change a reservation's flights or cabin. Give all its flights, changed or not."""
        return result()

    async def update_reservation_baggages(
        reservation_id: ReservationId,
        total_baggages: int,
        nonfree_baggages: int,
        payment_id: PaymentId,
    ) -> Any:
        """Change the number of checked bags on a reservation."""
        return result()

    async def update_reservation_passengers(
        reservation_id: ReservationId, passengers: list[Passenger]
    ) -> Any:
        """Change the passengers of a reservation. Their number stays the same."""
        return result()

    async def send_certificate(user_id: UserId, amount: float) -> Any:
        """Send a customer a travel certificate, as compensation."""
        return result()

    async def transfer_to_human_agents(summary: str) -> Any:
        """Transfer the customer to a human agent, with a summary of the issue."""
        return result()

    async def calculate(expression: str) -> Any:
        """Calculate an arithmetic expression."""
        return result()

    async def think(thought: str) -> Any:
        """Note down your reasoning. It looks nothing up and changes nothing."""
        return result()

    return [function for name, function in locals().items() if name != "result"]


def is_read(name: str) -> bool:
    return name not in (*WRITES, "send_certificate", "transfer_to_human_agents")
