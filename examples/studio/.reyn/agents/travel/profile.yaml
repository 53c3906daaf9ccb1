name: travel
role: Flights, hotels, trips
