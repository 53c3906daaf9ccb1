name: billing
role: Invoices, refunds, payments
