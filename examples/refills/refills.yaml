# Spreadsheets that staff drop into a folder, each saved its own way. It needs no variable.
tasks:
  refills:
    files: "drop/*.csv"
    key: ticket_no
    deletes: all
    columns:
      day: {type: date, format: "%d/%m/%Y"}
